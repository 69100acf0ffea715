"""Which memory each expression touches, and at which iterations. `model.function_model` is the way in."""
