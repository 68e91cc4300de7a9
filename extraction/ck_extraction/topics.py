"""Which of a text's words are particular to its subject."""

import re
from functools import cache

from ck_extraction.wording import stems
from ck_models.runtime import WEIGHTS

STOCK = "salience-stock.txt"  # English words that every project uses; training writes it
WORD = re.compile(r"[^\W\d_\u3040-\u9fff\uac00-\ud7af]{2,}")

CLEAR_WORDS = 4  # a text with fewer particular words seldom says what it is about

_OTHER_STOCK = stems(
    """总结總結摘要修改变更變内容內问题問題根本原因方案建议議结果完成实现實現作分析重点點关键關鍵发發步骤驟下一注意事项項计划計畫背景
    个個好以可有不要会會为為用来來到核心目前说說明
    概要対応変点理由 요약 변경 사항 원인 문제 결과 완료 zusammenfassung änderungen ursache resumen cambios causa resumo
    mudanças alterações problema"""
)
_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]+")
_TERM = r"[A-Za-z][A-Za-z0-9]*(?:[-_.][A-Za-z0-9]+)*"
_CAMEL = re.compile(r"[a-z][A-Z]|[A-Za-z][_.][A-Za-z]{2}")


@cache
def _stock() -> frozenset[str]:
    return frozenset((WEIGHTS / STOCK).read_text(encoding="utf-8").split())


def particular(text: str) -> frozenset[str]:
    """The stems of its words that would not fit just any work. A name from code always counts."""
    names = " ".join(term for term in re.findall(_TERM, text) if _CAMEL.search(term))
    words = " ".join(word for word in WORD.findall(text) if word.lower() not in _stock())
    return stems(" ".join([names, words, *_UNSPACED.findall(text)])) - _OTHER_STOCK


def particularity(text: str) -> float:
    """How many particular words it has. A Chinese or Japanese character is a third of one."""
    return sum(1 if len(stem) == 1 else 3 for stem in particular(text)) / 3
