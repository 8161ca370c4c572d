"""Photographs: dark rooms to bright ones (LOL), and horses to zebras."""
