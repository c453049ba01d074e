"""The rules that stand between any controller and the wheels. Arrays are (batch, ...), in a model's units."""
