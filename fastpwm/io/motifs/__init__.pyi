from .reading import read_motifs as read_motifs
from .sites import read_sites as read_sites
from .writing import write_motifs as write_motifs
