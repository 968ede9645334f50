"""From a question to an answer: its kind, the evidence, the model, and checks on its reply."""
