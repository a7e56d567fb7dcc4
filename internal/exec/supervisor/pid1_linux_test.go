package supervisor

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestAServerThatIsProcessOneCollectsNoZombies(t *testing.T) {
	if os.Getpid() != 1 {
		isolate := []string{"--pid", "--fork", "--mount-proc"}
		if out, err := exec.Command("unshare", append(isolate, "true")...).CombinedOutput(); err != nil {
			t.Skipf("cannot make a PID namespace: %v: %s", err, out)
		}
		if out, err := exec.Command("unshare", append(isolate, os.Args[0], "-test.run=^"+t.Name()+"$")...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	s := open(t, Config{}, patience)
	for range 50 {
		if exit, _ := run(s, shell("(sleep 600 &); setsid sleep 600 & exit 3")); exit.Status.ExitStatus() != 3 {
			t.Fatalf("got %+v", exit)
		}
	}
	p, pids := begin(t, s, shell("setsid sleep 600 & "+family))
	kill(t, pids[0], syscall.SIGKILL)
	<-p.Exit()
	s.Close()
	if table, err := processTable(); len(table) != 1 || err != nil {
		t.Errorf("the namespace still has %+v, %v", table, err)
	}
}
