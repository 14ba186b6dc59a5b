"""Operations on whole datasets: converting, interpolating, checking, counting and indexing."""
