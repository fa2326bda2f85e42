"""Recording a run, and reproducing it."""
