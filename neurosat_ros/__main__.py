"""`python -m neurosat_ros` is the `neurosat` command."""

from neurosat_ros.errors import neurosat

if __name__ == "__main__":
    neurosat()
