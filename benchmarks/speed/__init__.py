"""How fast is each stage, beside the peers? `python -m benchmarks.speed` prints every figure of docs/scale.md."""
