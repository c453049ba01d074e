"""The controllers, their shared parts, and the rules that choose between them."""
