"""Many seeded episodes, flown in pieces: `campaigns` compare controllers, and `requirements` judge a scenario."""
