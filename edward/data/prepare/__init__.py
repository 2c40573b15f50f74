"""From pairs to what training consumes: cleaning, a vocabulary and batches."""
