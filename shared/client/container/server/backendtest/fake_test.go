package backendtest_test

import (
	"testing"

	"github.com/gha-project/gha/shared/client/container/server/backendtest"
)

func TestFake_Contract(t *testing.T) {
	backendtest.RunContract(t, backendtest.NewFake().Connect, backendtest.FakeImage)
}
