"""Pretrained features, which join the filters. torch is imported only when they are computed."""
