"""From the chosen clips to an answer: the evidence, the model, and checks on its reply."""
