"""The review queue. The key's name is who answered."""

from razbor.contracts import limits
from razbor.contracts.http import Answered, AnswerRequest, ClaimRequest, Proof, SimilarRequest
from razbor.contracts.review import QueueDepth, Review, SimilarLabel
from razbor.contracts.validation import Name
from razbor.web.access import ThisCaller, ThisClient, router_for

reviewers = router_for("reviewer", tag="reviews", body_bytes=limits.FORM_BYTES)
ROUTERS = (reviewers,)


@reviewers.post("/v1/reviews/claim")
def claim_reviews(client: ThisClient, caller: ThisCaller, wanted: ClaimRequest | None = None) -> list[Review]:
    """Take the next reviews under a lease. The list is empty if nothing is free."""
    wanted = wanted or ClaimRequest()
    return client.reviews.claim(caller.name, wanted.task, wanted.count)


@reviewers.get("/v1/reviews/depth")
def get_depth(client: ThisClient, task: Name | None = None) -> QueueDepth:
    return client.reviews.depth(task)


@reviewers.post("/v1/reviews/{review}/answer")
def answer_review(client: ThisClient, review: int, given: AnswerRequest) -> Answered:
    """Safe to repeat. 409 if someone else has claimed or settled the review meanwhile."""
    return Answered(answer=client.reviews.answer(review, given.token, given.answer))


@reviewers.post("/v1/reviews/{review}/renew")
def renew_review(client: ThisClient, review: int, proof: Proof) -> Review:
    return client.reviews.renew(review, proof.token)


@reviewers.post("/v1/reviews/{review}/rerank")
def rerank_review(client: ThisClient, review: int, given: AnswerRequest) -> Review:
    """The review as it would be, had these of its questions these answers. It stores none of them."""
    return client.reviews.rerank(review, given.token, given.answer)


@reviewers.post("/v1/reviews/{review}/skip", status_code=204)
def skip_review(client: ThisClient, review: int, proof: Proof) -> None:
    """Leave it to others. It comes back to this key only when nothing else waits."""
    client.reviews.skip(review, proof.token)


@reviewers.post("/v1/reviews/{review}/release", status_code=204)
def release_review(client: ThisClient, review: int, proof: Proof) -> None:
    client.reviews.release(review, proof.token)


@reviewers.post("/v1/reviews/{review}/undo")
def undo_review(client: ThisClient, review: int, proof: Proof) -> Review:
    """Take an answer back, and hold the review again."""
    return client.reviews.undo(review, proof.token)


@reviewers.post("/v1/reviews/{review}/similar")
def find_similar(client: ThisClient, review: int, wanted: SimilarRequest) -> list[SimilarLabel]:
    """Labelled requests like this one; none for a blind review."""
    return client.reviews.similar(review, wanted.token, wanted.question)
