package policy

import (
	"cmp"
	"errors"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// unlockedActionRule enforces policy.unlocked-actions.
var unlockedActionRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.UnlockedAction},
	CheckAction: (*checker).checkActionIsLocked,
}

func (c *checker) checkActionIsLocked(use plan.ActionUse) {
	if use.Lock.Type == stream.LockUnlocked && !c.Policy.UnlockedActions {
		c.report(use.File, diag.New(codes.UnlockedAction, use.Step.Uses.Pos, "policy.unlocked-actions forbids an action that exists only at run time").WithClass(diag.Refused).
			WithHelp("commit the action at that path, or refer to it with $/"))
	}
}

// checkoutRule validates the literal inputs of actions/checkout, and enforces policy.checkout-ssh-key.
var checkoutRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.CheckoutInput, codes.CheckoutSSHKey},
	CheckAction: (*checker).checkCheckoutInputs,
}

func (c *checker) checkCheckoutInputs(use plan.ActionUse) {
	with := use.Step.With
	if use.Lock.Type != stream.LockCheckout || with == nil {
		return
	}
	literals := map[string]string{}
	for _, entry := range with.Entries {
		if entry.Key == nil {
			continue
		}
		name := strings.ToLower(entry.Key.Text.String())
		if entry.Value.IsLiteral() {
			literals[name], _ = entry.Value.AsString(&expr.Scope{})
		} else if name == "ssh-key" {
			literals[name] = "placeholder" // any value is subject to the policy
		}
	}
	for _, inputErr := range checkoutspec.ParseInputs(literals).Validate(c.Policy.CheckoutSSHKey) {
		d := diag.New(codes.CheckoutInput, cmp.Or(with.Field(inputErr.Input), with).Pos, "%v", inputErr)
		if errors.Is(inputErr, checkoutspec.ErrSSHKey) {
			d.WithCode(codes.CheckoutSSHKey).WithHelp("the operator can set policy.checkout-ssh-key = true")
		}
		c.report(use.File, d)
	}
}

// dockerActionRule validates the image of a Docker action.
var dockerActionRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.DockerAction},
	CheckAction: (*checker).checkDockerAction,
}

func (c *checker) checkDockerAction(use plan.ActionUse) {
	var err error
	if action := use.Lock.Action; action == nil {
		err = containerspec.CheckImage(use.Step.Uses.Image)
	} else if action.Using.Text == "docker" {
		_, _, err = containerspec.ParseActionImage(action.Image)
	}
	if err != nil {
		c.report(use.File, diag.New(codes.DockerAction, use.Step.Uses.Pos, "%v", err))
	}
}
