from .errors import FastpwmWarning as FastpwmWarning
from .errors import FormatError as FormatError
from .errors import InputError as InputError
from .io.model_file import load_model as load_model
from .io.model_file import save_model as save_model
from .io.motifs import read_motifs as read_motifs
from .io.motifs import write_motifs as write_motifs
from .io.backgrounds import read_background as read_background
from .models.background import Background as Background
from .models.build import from_consensus as from_consensus
from .models.build import from_sites as from_sites
from .models.compare import compare as compare
from .models.energy import EnergyModel as EnergyModel
from .models.energy import Mode as Mode
from .models.energy import Spacer as Spacer
from .models.library import Library as Library
from .models.motif import Motif as Motif
from .models.score_matrix import ScoreMatrix as ScoreMatrix
from .models.terms import Terms as Terms
from .plot.logo import logo as logo

__version__: str
