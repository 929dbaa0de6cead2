"""Text is tokenized with Qwen2's byte-level BPE, built from vocab.json and merges.txt."""

from __future__ import annotations

from pathlib import Path

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from studio.errors import CheckpointError

_PIECES = "|".join(
    [
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)",
        r"[^\r\n\p{L}\p{N}]?\p{L}+",
        r"\p{N}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)


class TextTokenizer:
    """The tokenizer knows no control tokens, so a typed `<|im_end|>` stays text."""

    def __init__(self, folder: Path, table_size: int) -> None:
        try:
            bpe = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
        except Exception as error:  # the library raises nothing narrower
            raise CheckpointError(
                f"vocab.json and merges.txt in {folder} cannot be used ({error})."
            ) from None
        self._tokenizer = Tokenizer(bpe)
        self._tokenizer.normalizer = normalizers.NFC()
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_PIECES), behavior="isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        if self._tokenizer.get_vocab_size() > table_size:
            raise CheckpointError(f"{folder / 'vocab.json'} has more tokens than its model.")
        assistant = self._tokenizer.token_to_id("assistant")
        if assistant is None:
            raise CheckpointError(f"{folder / 'vocab.json'} lacks the token 'assistant'.")
        self.assistant_role: list[int] = [assistant, *self.encode("\n")]

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, with no control ids added."""
        return self._tokenizer.encode(text).ids

    def stable_prefix(self, text: str) -> str:
        """Return the start of a text whose tokens stay the same whatever is appended to it."""
        text = self._tokenizer.normalizer.normalize_str(text).rstrip()
        pieces = self._tokenizer.pre_tokenizer.pre_tokenize_str(text)
        return text[: pieces[-1][1][0]].rstrip(" \t") if pieces else ""
