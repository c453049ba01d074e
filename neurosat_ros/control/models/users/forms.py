"""The form of what a user's method returns: its tuples and dictionaries, and the shapes of their arrays."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import tree_map


class WrongFormError(Exception):
    """The message says what was found."""


def copied(tree: Any) -> Any:
    return tree_map(lambda leaf: leaf.copy() if hasattr(leaf, "copy") else leaf, tree)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, int | float) or getattr(getattr(value, "dtype", None), "kind", "O") in "biuf"


def _in_words(tree: Any) -> str:
    if isinstance(tree, tuple):
        return f"a tuple of {len(tree)}"
    if isinstance(tree, dict):
        return f"a dictionary of {list(tree)}"
    if not _is_numeric(tree):
        return "None" if tree is None else f"a {type(tree).__name__}"
    return f"an array of shape {np.shape(tree)}" if np.ndim(tree) else "one number"


def conformed(example: Any, tree: Any) -> Any:
    """`tree` as new arrays with the shapes of `example`. One number may stand for a whole array."""
    if example is None and tree is None:
        return None
    if type(example) is type(tree) is np.ndarray and example.shape == tree.shape and tree.dtype.kind in "biuf":
        return tree.copy()
    if isinstance(example, tuple) and isinstance(tree, tuple) and len(tree) == len(example):
        branches = map(conformed, example, tree)
        return type(example)(*branches) if hasattr(example, "_fields") else tuple(branches)
    if isinstance(example, dict) and isinstance(tree, dict) and tree.keys() == example.keys():
        return {key: conformed(example[key], tree[key]) for key in example}
    if (
        _is_numeric(example)
        and _is_numeric(tree)
        and np.shape(tree) in (np.shape(example), (), (1,) * np.ndim(example))
    ):
        return np.broadcast_to(tree, np.shape(example)).copy()
    raise WrongFormError(_in_words(tree) + f" in place of {_in_words(example)}" * (example is not tree))
