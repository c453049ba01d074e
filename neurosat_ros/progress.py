"""The progress bar of anything slow."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def progress_bar(console: Console) -> Progress:
    label = TextColumn("{task.description}", markup=False)
    return Progress(label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), console=console)
