"""How changes of sequence change binding sites."""
