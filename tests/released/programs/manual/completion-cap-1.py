from turnguard import compute_completion_cap

cap = compute_completion_cap(provider="anthropic", model="claude-opus-4-1")
print(cap.params, cap.reason)  # {'max_tokens': 32000} ceiling
