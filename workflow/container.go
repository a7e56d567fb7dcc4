package workflow

import (
	"regexp"

	"github.com/reprise/reprise/internal/lang/hosting"
	"github.com/reprise/reprise/internal/limits"
)

// Container is where a command runs, on a node that allows it. A file may give a bare image.
type Container struct {
	Image string `json:"image"`
	// Memory is a limit such as 2GiB, and CPUs one such as 0.5. The default is none.
	Memory string  `json:"memory,omitempty"`
	CPUs   float64 `json:"cpus,omitempty"`
	// Mounts holds "/on/host:/in/container", with ":ro" after it to forbid writing.
	Mounts []string `json:"mounts,omitempty"`
}

// imageName keeps out options, and the transports with which Podman would read a path of the host.
var (
	imageName      = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(:\d+)?(/[a-z0-9][\w.-]*)*(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?$`)
	imageTransport = regexp.MustCompile(`^(dir|oci|oci-archive|docker-archive|docker-daemon|containers-storage|ostree|sif|tarball):`)
)

func (v *validator) checkUser(at place, user string) {
	if user != "" {
		v.check(at, hosting.CheckUser(user))
	}
}

func (v *validator) checkContainer(at place, c *Container) {
	if c == nil {
		return
	}
	if v.atMost(at.key("image"), len(c.Image), limits.ImageBytes, "bytes") && (!imageName.MatchString(c.Image) || imageTransport.MatchString(c.Image)) {
		v.failf(at.key("image"), "%q is not the name of an image, as etl:2027.03 is", c.Image)
	}
	if c.Image == "false" || c.Image == "true" {
		v.failf(at.key("image"), "%s is no image; a task runs outside a container if neither it nor its defaults name one", c.Image)
	}
	if c.Memory != "" {
		_, err := hosting.ParseMemory(c.Memory)
		v.check(at.key("memory"), err)
	}
	if inRange := c.CPUs >= limits.LeastContainerCPUs && c.CPUs <= limits.ContainerCPUs; c.CPUs != 0 && !inRange {
		v.failf(at.key("cpus"), "give a number from %v to %v", limits.LeastContainerCPUs, limits.ContainerCPUs)
	}
	if !v.atMost(at.key("mounts"), len(c.Mounts), limits.ContainerMounts, "mounts") {
		return
	}
	taken := map[string]bool{}
	for i, text := range c.Mounts {
		mount, err := hosting.ParseMount(text)
		v.check(at.key("mounts").item(i), err)
		if err == nil && taken[mount.Target] {
			v.failf(at.key("mounts").item(i), "there is a mount at %s already", mount.Target)
		}
		taken[mount.Target] = true
	}
}
