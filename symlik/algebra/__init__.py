"""General symbolic tools: the parser, the sign prover, statistics as symbols, the time gate."""
