"""A table in, segments out; and the model that assigns new rows to them."""

from kentron.segmentation.model import Assignment, Model
from kentron.segmentation.model_file import load
from kentron.segmentation.pipeline import segment
from kentron.segmentation.result import Segmentation

__all__ = ["Assignment", "Model", "Segmentation", "load", "segment"]
