"""From users' samples to the values of a graph's inputs."""
