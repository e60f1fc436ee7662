"""x"""

from typing import Any

Summary = dict[str, Any]
