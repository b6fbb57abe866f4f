"""Generated clouds and distortions, for the demo, the self-check and studies of your own."""
