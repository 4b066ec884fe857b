"""Everything that people see. Text from a model, a provider or a file passes through `output.inert` on its way."""
