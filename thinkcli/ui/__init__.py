"""Everything that people see. Text from a model, a host or a file passes through `output.inert` on its way."""
