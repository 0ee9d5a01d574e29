package expr

import (
	"errors"
	"sync/atomic"
)

// ErrOverBudget is returned by every operation that charges an exhausted [Budget].
var ErrOverBudget = errors.New("the workflow's expressions and matrices have used up their budget")

// StepCost is the cost of evaluating one node, in the bytes of a [Budget].
const StepCost = 8

// A Budget limits the total cost of many evaluations, in bytes of values; [MaxBytes] limits each one.
// A nil *Budget has no limit.
type Budget struct{ remaining atomic.Int64 }

// NewBudget returns a budget of that many bytes.
func NewBudget(bytes int) *Budget {
	b := &Budget{}
	b.remaining.Store(int64(bytes))
	return b
}

// Spend subtracts bytes from b, and returns [ErrOverBudget] once b is negative.
func (b *Budget) Spend(bytes int) error {
	if b != nil && b.remaining.Add(-int64(bytes)) < 0 {
		return ErrOverBudget
	}
	return nil
}

// EstimateSize returns the cost of storing or serializing v.
func EstimateSize(v Value) int {
	size := 2 * StepCost
	switch v := v.(type) {
	case String:
		size += len(v)
	case *Array:
		for _, item := range v.Items {
			size += EstimateSize(item)
		}
	case *Object:
		for key, member := range v.All() {
			size += EstimateSize(String(key)) + EstimateSize(member)
		}
	}
	return size
}
