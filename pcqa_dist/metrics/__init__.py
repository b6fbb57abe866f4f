"""The metrics, and the stages that they are written in. `registry` lists them."""
