"""The parts of the flow on pixels, which translates photographs at their own size."""
