"""The small networks that the maps are made of."""
