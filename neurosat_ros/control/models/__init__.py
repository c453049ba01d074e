"""Models: their files, their loading, the registry of laws, and the laws and policies that users bring."""
