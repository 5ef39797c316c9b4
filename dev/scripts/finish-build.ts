// What follows the compiler in a build.
import "./bundle.ts";
import "./declarations.ts";
