"""Converts a pair's recipe and comparison to and from their stored form."""

from curation.rules.directions.pairs import PairComparison, PairRecipe
from db.pair_records import PairComparisonRecord, PairRecipeRecord


def encode_recipe(recipe: PairRecipe) -> PairRecipeRecord:
    return {
        "language": recipe.language,
        "voice": recipe.voice,
        "text": recipe.text,
        "emotion": recipe.emotion,
        "controls": recipe.controls,
    }


def encode_comparison(comparison: PairComparison) -> PairComparisonRecord:
    return {"change": comparison.change, "similarity": comparison.voice_similarity, "rate": comparison.rate_ratio}


def decode_comparison(record: PairComparisonRecord) -> PairComparison:
    return PairComparison(change=record["change"], voice_similarity=record["similarity"], rate_ratio=record["rate"])
