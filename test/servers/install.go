package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// InstallConda installs conda-forge packages, given as micromamba specs, unless
// an earlier run has. It returns the folder that holds their programs.
func InstallConda(ctx context.Context, specs ...string) (string, error) {
	name := strings.ReplaceAll(strings.Join(specs, "+"), "=", "-")
	folder, err := installOnce(name, func(folder string) error {
		if err := require("micromamba", "install "+specs[0]+" from conda-forge"); err != nil {
			return err
		}
		arguments := append([]string{"create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge"}, specs...)
		return run(exec.CommandContext(ctx, "micromamba", arguments...))
	})
	return filepath.Join(folder, "bin"), err
}

// installNPM installs an npm package, unless an earlier run has. It returns the
// package's folder.
func installNPM(ctx context.Context, name, version string) (string, error) {
	folder, err := installOnce(strings.ReplaceAll(name, "/", "-")+"-"+version, func(folder string) error {
		if err := require("npm", "install "+name); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--prefix", folder, name+"@"+version))
	})
	return filepath.Join(folder, "node_modules", name), err
}

// InstallJars installs Maven artifacts, given as group:artifact:version, with
// their dependencies, unless an earlier run has. It returns the folder of jars.
func InstallJars(ctx context.Context, name string, coordinates []string, mavenFlags ...string) (string, error) {
	return installOnce(name, func(folder string) error {
		if err := require("mvn", "install "+name+" from Maven Central"); err != nil {
			return err
		}
		project, err := mavenProject(coordinates)
		if err != nil {
			return err
		}
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, "pom.xml"), []byte(project), 0o644); err != nil {
			return err
		}
		arguments := []string{"--quiet", "--batch-mode", "dependency:copy-dependencies", "-DoutputDirectory=.", "-DincludeScope=runtime"}
		maven := exec.CommandContext(ctx, "mvn", append(arguments, mavenFlags...)...)
		maven.Dir, maven.Env = folder, append(os.Environ(), "MAVEN_OPTS="+strings.Join(quickJVM, " ")+" "+os.Getenv("MAVEN_OPTS"))
		return run(maven)
	})
}

func mavenProject(coordinates []string) (string, error) {
	var dependencies strings.Builder
	for _, coordinate := range coordinates {
		parts := strings.Split(coordinate, ":")
		if len(parts) != 3 {
			return "", fmt.Errorf("%q is not group:artifact:version", coordinate)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			parts[0], parts[1], parts[2])
	}
	return "<project><modelVersion>4.0.0</modelVersion><groupId>rowtide</groupId><artifactId>servers</artifactId>" +
		"<version>1</version><dependencies>" + dependencies.String() + "</dependencies></project>", nil
}

// installOnce has fill create a folder in the cache. Concurrent processes wait
// for each other, and an interrupted installation starts over.
func installOnce(name string, fill func(folder string) error) (string, error) {
	cache, err := cacheFolder()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, name)
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	lock, err := lockFile(folder+".lock", 0)
	if err != nil {
		return "", err
	}
	defer lock.Close()

	marker := filepath.Join(folder, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return folder, nil
	}
	fmt.Fprintf(os.Stderr, "installing %s\n", folder)
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	if err := fill(folder); err != nil {
		return "", err
	}
	return folder, os.WriteFile(marker, nil, 0o644)
}

func require(program, purpose string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s must be on PATH to %s; see docs/testing.md", program, purpose)
	}
	return nil
}

// run runs a command to its end, and puts its output in the error if it fails.
func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, output)
	}
	return nil
}
