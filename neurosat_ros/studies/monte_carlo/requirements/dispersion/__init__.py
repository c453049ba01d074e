"""One episode of a scenario, with its true satellite, its start and its surroundings drawn afresh."""

from neurosat_ros.studies.monte_carlo.requirements.dispersion.episode import draw_episode, spread_in_words

__all__ = ["draw_episode", "spread_in_words"]
