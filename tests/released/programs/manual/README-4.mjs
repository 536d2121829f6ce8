export { completionBudgetParams, computeCompletionBudgetCap, resolveCompletionBudget } from 'turnguard/agent-core-v2';
