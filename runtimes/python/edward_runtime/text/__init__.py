"""From what people type to what a model can translate, and back. `planner` is the way in."""
