"""A local proxy, through which any client can use any reasoning model.

It has no translation or splitting of its own: a request is read, given its reasoning back, translated and sent as in
`chat`, and the reply's events are written on the client's wire.
"""
