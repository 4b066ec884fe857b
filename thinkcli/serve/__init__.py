"""A local endpoint that gives any client the switch, the split and send-back.

It has no translation or splitting of its own: a request is read, given its reasoning back, translated and sent as in
`chat`, and the reply's events are written on the client's wire.
"""
