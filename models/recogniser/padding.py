"""A compressed form of the attention keys and values of Whisper's padding.

The 1,500 padding frames are similar, so each head's frames are clustered. A cluster's attention weight is multiplied
by the number of its frames that come after the clip.
"""

import torch
from torch import Tensor
from torch.nn import functional

_CLUSTER_COUNT = 96
_KMEANS_ITERATIONS = 6


class ClusteredPadding:
    def __init__(self, keys: Tensor, values: Tensor) -> None:
        """`keys` and `values` are heads × frames × width."""
        float_keys = keys.float()
        centroids = float_keys[:, torch.linspace(0, keys.shape[1] - 1, _CLUSTER_COUNT).long()]
        for _ in range(_KMEANS_ITERATIONS):
            membership = functional.one_hot(torch.cdist(float_keys, centroids).argmin(2), _CLUSTER_COUNT).float()
            mean_weights = (membership / membership.sum(1, keepdim=True).clamp(min=1)).mT
            centroids = mean_weights @ float_keys
        self.keys, self.values = centroids.to(keys.dtype), (mean_weights @ values.float()).to(keys.dtype)
        self._frame_clusters = membership.argmax(2)

    def compute_attention_bias(self, clip_frame_count: int) -> Tensor:
        """Return heads × clusters: the log of each cluster's number of frames after the first `clip_frame_count`."""
        clusters = self._frame_clusters[:, clip_frame_count:]
        counts = torch.zeros(self.keys.shape[:2], device=clusters.device)
        return counts.scatter_add_(1, clusters, counts.new_ones(clusters.shape)).log().to(self.keys.dtype)
