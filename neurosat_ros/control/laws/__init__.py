"""The control laws that ship with weights."""
