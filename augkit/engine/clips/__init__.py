"""Run the graph of a clip. Each chosen frame is a row of the engine's batch, with its sample's index."""
