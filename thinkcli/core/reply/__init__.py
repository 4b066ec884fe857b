"""Turn the pieces that a wire decodes into one reply, by the same rules for every wire.

`frames` cuts a body into JSON documents. A wire's decoder reads each document, and reports to an `assembly.Assembler`.
That sends text through `channels` and tool calls through `calls`, and both write to `parts`, which emits the events.
"""
