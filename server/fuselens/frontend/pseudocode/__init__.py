"""Pseudocode to ir. The grammar is in grammars/pseudocode."""

from fuselens.frontend.pseudocode.presentation import TOKEN_TYPES, document_symbols, folds, semantic_tokens
from fuselens.frontend.pseudocode.reader import PseudocodeReader

__all__ = ["TOKEN_TYPES", "PseudocodeReader", "document_symbols", "folds", "semantic_tokens"]
