"""Finding thoughts again: indexes, graph expansion, reranking, heat, packing and the code skeleton."""
