"""An array in NumPy's `.npy` format, which is never unpickled."""

import tokenize
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsim.files.reading import FileError
from jaxsim.runtime.memory import require_memory


def load_array(path: Path) -> NDArray[Any]:
    try:
        # Mapping refuses Python objects, and a header that claims more than the file holds.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from error
    except (ValueError, OverflowError, tokenize.TokenError) as error:
        cause = f"this is not a whole array of numbers from numpy.save: {error!s:.120}"
        raise FileError(path, None, cause) from None
    require_memory(str(path), mapped.nbytes)
    return np.array(mapped, mapped.dtype.newbyteorder("="))
