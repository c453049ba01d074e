"""Laws that users wrote. One flies as Python would run it on one satellite, or is refused with its file and line."""
