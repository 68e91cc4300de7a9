"""From transcripts and documents to thoughts: readers, redaction, salience and supersession."""
